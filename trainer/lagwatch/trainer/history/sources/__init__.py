"""Files and frames as rows of cells."""
