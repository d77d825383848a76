"""Using a model of entailment on documents: claim by claim, each against its evidence."""
