"""Any analysis, repeated over a grid or a table of variants of a model."""
