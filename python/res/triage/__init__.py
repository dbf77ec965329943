"""`res triage`: sorts many cores into buckets by cause.  Only the command is public."""
