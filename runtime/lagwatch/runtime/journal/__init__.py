"""What the gateway read and concluded, in SQLite. docs/journal.md defines the format."""
