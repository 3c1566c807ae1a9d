"""The index that searches go through. It lies below every job that changes a transcript, as each must tell it."""
