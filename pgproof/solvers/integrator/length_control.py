"""The choice of the next segment's length. All lengths and defects are base-2 logarithms."""

from math import inf

MIN_GROWTH = 0.4
MAX_GROWTH = 2
SAFETY_MARGIN = 0.1


class LengthController:
    """Keeps the defect of a polynomial of `degree` below 2^−accuracy_bits. It grows like length^degree."""

    def __init__(self, degree: int, accuracy_bits: int, log_length: float) -> None:
        self._log_length_slope = 0.0
        self.set_accuracy(degree, accuracy_bits)
        self.restart_at_length(log_length)

    def set_accuracy(self, degree: int, accuracy_bits: int) -> None:
        self._degree, self._accuracy_bits = degree, accuracy_bits

    def restart_at_length(self, log_length: float, growth: float = MAX_GROWTH) -> None:
        """Try `log_length` next, and increase it by `growth` if its defect is too small to measure."""
        self.log_length, self._growth = log_length, growth
        self._last_target: float | None = None
        self._segment_count = 0
        """The number of segments since the one whose target length was measured."""

    def rescale_length(self, log_factor: float) -> None:
        """Follow a change of the run's time scale that a warp has predicted."""
        self.log_length += log_factor
        if self._last_target is not None:
            self._last_target += log_factor

    def record_failure(self, log_length: float) -> None:
        self.log_length, self._growth, self._log_length_slope = (
            log_length - 1.5,
            MIN_GROWTH,
            min(self._log_length_slope, 0),
        )

    def accept_defect(self, log_length: float, log_defect: float) -> bool:
        """Return whether a segment with `log_defect` is accurate enough, and choose the next length."""
        slack = (-self._accuracy_bits - log_defect) / self._degree
        if slack < 0:
            self.log_length = log_length + max(slack, -4) - SAFETY_MARGIN
            return False
        self._segment_count += 1
        if slack == inf:
            self.log_length, self._growth = (
                log_length + self._growth,
                min(self._growth + MIN_GROWTH, MAX_GROWTH),
            )
            return True
        # The target length grows steadily on a plateau, and shrinks before an escape.
        target = log_length + min(slack, MAX_GROWTH) - SAFETY_MARGIN
        if self._last_target is not None:
            change = min(max((target - self._last_target) / self._segment_count, -1.2), 1.2)
            self._log_length_slope += 0.7 * (change - self._log_length_slope)
        self.restart_at_length(target + self._log_length_slope, MIN_GROWTH + max(self._log_length_slope, 0))
        self._last_target = target
        return True
