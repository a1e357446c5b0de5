"""A thread that keeps the GIL busy. execplace's program imports this file too."""

import threading


class BusyThread:
    def __init__(self) -> None:
        self._is_over = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        while not self._is_over:
            pass

    def close(self) -> None:
        self._is_over = True
        self._thread.join()
