"""This revision records whose key started each job."""

from alembic import op
from sqlalchemy import Column, String

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("jobs", Column("owner", String, nullable=False, server_default=""))
