"""lastbit's result files, and the static HTML made from them. Nothing here knows an op by name."""
