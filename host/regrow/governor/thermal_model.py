"""A small thermal model, fitted as it runs by a Kalman filter.

A sensor reads the surroundings, plus a quick and a slow response to each source of heat. The time constants are
fixed; the gains are unknown, and they and the surroundings may drift.
"""

import numpy as np

TIME_CONSTANTS = np.array([3.0, 60.0])  # s
_SOURCES = 3
_GAIN, _GAIN_SPREAD = np.array([[5.0, 8.0, 4.0], [10.0, 15.0, 8.0]]), np.array([[4.0, 6.0, 3.0], [8.0, 10.0, 6.0]])
_DRIFT = np.array([0.12, 0.006, *[0.03] * _SOURCES, *[0.1] * _SOURCES])  # a root second: surroundings, trend, gains
_TREND_SECONDS = 60.0


def sources(busy: np.ndarray | float, clock: np.ndarray | float, offload: np.ndarray | float) -> np.ndarray:
    """Power grows with the clock somewhere between linearly and as its cube. The sources lie along the last axis."""
    return np.stack(np.broadcast_arrays(busy * clock, busy * clock**3, offload), axis=-1)


class ThermalModel:
    """Of one sensor."""

    def __init__(self, degrees: float) -> None:
        self._weights = np.array([degrees, 0.0, *_GAIN.ravel()])
        self._covariance = np.diag(np.array([1.0, 0.05, *_GAIN_SPREAD.ravel()]) ** 2)
        self._lagged = np.zeros((len(TIME_CONSTANTS), _SOURCES))
        self._square_error = 0.5

    @property
    def error(self) -> float:
        """The RMS error of recent one-slot predictions, in C."""
        return self._square_error**0.5

    def learn(self, heat: np.ndarray, seconds: float, degrees: float) -> None:
        """`heat` acted for `seconds`, after which the sensor read `degrees`."""
        self._lagged += (heat - self._lagged) * -np.expm1(-seconds / TIME_CONSTANTS)[:, None]
        advance = np.eye(len(self._weights))
        advance[1, 1] = np.exp(-seconds / _TREND_SECONDS)
        advance[0, 1] = _TREND_SECONDS * (1 - advance[1, 1])
        weights = advance @ self._weights
        covariance = advance @ self._covariance @ advance.T + np.diag(_DRIFT**2 * seconds)

        regressors = np.array([1.0, 0.0, *self._lagged.ravel()])
        surprise = degrees - regressors @ weights
        if abs(surprise) > 4 * self.error + 0.5:  # the surroundings have jumped, as when another program starts
            covariance[0, 0] += surprise**2
        spread = covariance @ regressors
        gain = spread / (regressors @ spread + max(0.7 * self._square_error, 0.01))
        self._weights, self._covariance = weights + gain * surprise, covariance - np.outer(gain, spread)
        self._square_error += 0.04 * (min(surprise**2, 9 * self._square_error + 1) - self._square_error)

    def forecast(self, seconds: float, held: np.ndarray) -> tuple[float, np.ndarray]:
        """The temperature after `seconds` of the heat `held`, and its rise for each unit more of each source."""
        reach, gains = -np.expm1(-seconds / TIME_CONSTANTS), self._weights[2:].reshape(self._lagged.shape)
        lagged = self._lagged + (held - self._lagged) * reach[:, None]
        degrees = self._weights[0] + self._weights[1] * seconds + (gains * lagged).sum()
        # Work never cools, whatever a poorly excited fit says.
        return float(degrees), np.maximum(reach @ gains, 0.2 * reach @ _GAIN)
