"""From values at their logged times to one table on a grid."""
