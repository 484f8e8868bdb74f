"""The sizes past which history is refused. docs/history-files.md lists them."""

from lagwatch.shared_format.errors import InputError

MAX_ROWS = 100_000_000
MAX_CELLS = 10_000_000_000
MAX_RECORDS = 200_000_000  # of long and on-change logs, which are held in memory
MAX_FILE_COLUMNS = 50_000
MAX_LINE = 2**22
MAX_WORKBOOK_BYTES = 2**31  # unpacked
MAX_WORKBOOK_CELLS = 60_000_000


def check_size(count: int, limit: int, what: str, cure: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are over the limit of {limit:,}; {cure}")
