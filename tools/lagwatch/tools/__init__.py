"""The lagwatch command, and the tools that need both the trainer and the runtime."""
