"""The running gateway: schedule, monitors and the hand-over to the journal and outputs."""
