"""This package runs durable jobs on DBOS. Every kind of job has a status, events, a result, and can be cancelled."""
