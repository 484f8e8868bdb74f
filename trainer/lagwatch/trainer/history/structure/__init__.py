"""What the rows and columns of an export are for."""
