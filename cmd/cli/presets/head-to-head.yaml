description: both papers' methods against each other
