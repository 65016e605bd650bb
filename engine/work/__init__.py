"""Worker processes that run the job queue."""
