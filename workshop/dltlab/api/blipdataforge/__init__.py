"""`blipdataforge`: streaming tables declared by calls, over the same definitions as `dlt`."""

from dltlab.api.blipdataforge.streaming import StreamingEngine
from dltlab.api.missing import Lacking

__all__ = ["DataPlatform"]


class DataPlatform(Lacking, name="DataPlatform"):
    def get_streaming_engine(self) -> StreamingEngine:
        return StreamingEngine()
