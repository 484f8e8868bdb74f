"""Where results go. Each output is one module behind the interface in base.py."""
