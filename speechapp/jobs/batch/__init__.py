"""Many files in one run: plan, transcribe here or elsewhere, checkpoint, write."""
