"""This module chooses between the jobs of one machine and those of a cluster."""

from gateway.config.settings import Settings
from gateway.jobs.cluster import ClusterJobs
from gateway.jobs.engine import Jobs
from gateway.jobs.local import LocalJobs


def open_jobs(settings: Settings) -> Jobs:
    """Open the jobs' database, without running any job yet. This call blocks."""
    if settings.database_url:
        return ClusterJobs(settings.database_url, settings)
    return LocalJobs(settings)
