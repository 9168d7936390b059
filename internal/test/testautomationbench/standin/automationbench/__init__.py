"""A stand-in with the interface of AutomationBench, and none of its tasks or apps."""
