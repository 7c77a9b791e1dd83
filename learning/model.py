"""What is learned from stops: a line, a curve, and the makings of a bound at any risk."""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from brakelab.common.arrays import Floats, finished
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.display import Displayed, Overview
from brakelab.common.errors import InputError, check_version
from brakelab.common.geometry import Bicycle
from brakelab.common.saving.whole_files import PathLike, write_text
from brakelab.learning.bound.estimate import Estimate
from brakelab.learning.bound.growth import rounding_step
from brakelab.learning.bound.limits import Limits
from brakelab.learning.bound.speed_bound import SpeedBound
from brakelab.learning.bound.tail_summary import TailSummary
from brakelab.learning.descent import Curve, Line, descend, descend_plainly
from brakelab.learning.given.by_value import Given, Values
from brakelab.learning.lesson import max_safe_speed
from brakelab.learning.model_formats import MODEL_FORMAT, upgraded
from brakelab.learning.stops.evidence import Evidence, Origin
from brakelab.learning.stops.in_memory import stops_in
from brakelab.learning.stops.measured import MIN_SPEED, Stops, count_of
from brakelab.learning.sweeps.sweep_claims import HOW_TO_TURN
from brakelab.learning.sweeps.sweep_summary import Sweeps
from brakelab.learning.sweeps.swept_areas import SweptAreas

MAX_MODEL_BYTES = 10**7
LINE_MARGIN = 0.2  # m
NOTABLE_BEND = 0.03  # of the span of distances: for a smaller bend, the line is the simpler answer
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True, repr=False)
class Model(Displayed):
    """A model of `n` finished stops, in SI units, measured at speeds in `speed_range`.

    `origin` is that of its `Stops`: the world in which they were simulated, if that is known, and
    `footprint` the corners of that world's robot. The line and the bound are for `straight` ahead, unless
    too few stops went that way. `sweeps` come from stops in turns and in reverse, if there were any.
    `given` holds a bound for each value of a column that the robot knows, if the stops were read with one.
    `filtered` is the model of simulated stops without the sensor's outliers, for a policy that outvotes them.
    `steering` is that of a simulated robot with steered wheels, and a `holonomic` one moves sideways.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"allow_inf_nan": False}

    n: int
    line: Line
    curve: Curve
    suits: Literal["line", "curve"]
    speed_range: tuple[float, float]
    evidence: Evidence
    estimate: Estimate
    sketch: TailSummary  # under this name in the saved file
    origin: Origin | None
    sweeps: Sweeps | None = None
    footprint: tuple[tuple[float, float], ...] | None = None
    straight: bool = True
    given: Given | None = None
    filtered: "Model | None" = None
    steering: Bicycle | None = None
    holonomic: bool = False

    @property
    def bound(self) -> SpeedBound:
        """The makings of the bound for all the stops together."""
        return SpeedBound(self.evidence, self.estimate, self.sketch)

    def limits(
        self, risk: float = DEFAULT_RISK, *, given: Values | None = None, accept_unproven: bool = False
    ) -> Limits:
        """Return the speed limits that keep this chance of a crash at every distance.

        Stops that do not prove it are refused. `accept_unproven` gives an estimate instead, which gives way
        to the proof gradually as the stops grow in number. If the bound depends on a column, `given`
        has its value, as in `{"robot.payload": 7}`. Without that, the limits are for the worst value.
        """
        limits = self.proof_or_estimate(risk, given=given, gradual=accept_unproven)
        if not (limits.proven or accept_unproven):
            raise InputError(
                f"{' '.join(limits.claim.verdict)} Or give `accept_unproven=True` for an estimate."
            )
        return limits

    def proof_or_estimate(
        self, risk: float = DEFAULT_RISK, *, given: Values | None = None, gradual: bool = False
    ) -> Limits:
        """Return the proven limits wherever the stops suffice, and else the estimate, labelled as such.

        With `gradual`, the estimate gives way to the proof as the stops grow in number.
        """
        if self.given:
            limits = self.given.limits(risk, given, gradual=gradual)
        elif given:
            raise InputError(
                f"This model does not depend on '{next(iter(given))}'. Leave out `given`, or fit the stops "
                "with that column as `given`."
            )
        else:
            limits = self.bound.limits(risk, gradual=gradual)
        reason = "too few stops went straight ahead, so the lengths of other stops' paths stand in for them."
        return limits if self.straight else limits.doubting(reason)

    def swept_areas(self, risk: float = DEFAULT_RISK) -> SweptAreas:
        """Return the areas that stops from any command stay in at this risk: proven, or labelled as not.

        If the bound depends on a column, they are for its worst value.
        """
        if self.sweeps is None:
            raise InputError(f"This model knows no turns. {HOW_TO_TURN}")
        if self.given is None:
            return SweptAreas(self.sweeps, risk)
        areas = SweptAreas(self.sweeps, risk, self.given.turning_share)
        areas.claim = areas.claim.assuming(
            f"The areas for turns are those of the worst value of {self.given.column!r}, whichever is given. "
            f"For that, all stops together must keep a risk of {100 * areas.risk:.2g}%."
        )
        return areas

    def line_speed(self, free_distance: float, margin: float = LINE_MARGIN) -> float:
        """Return the speed in m/s that the lesson's rule picks with this much room in m."""
        return max_safe_speed(self.line.w, self.line.b, free_distance, margin)

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab fit --json` prints."""
        line, curve = ({k: v for k, v in vars(f).items() if k != "history"} for f in (self.line, self.curve))
        claim = self.proof_or_estimate().claim
        return {
            "n": self.n,
            "line": line,
            "curve": curve,
            "suits": self.suits,
            "speed_range": list(self.speed_range),
            "never_stopped": int(self.sketch.endless.sum()),
            "evidence": asdict(self.evidence),
            "proven": claim.proven,
            "assumptions": claim.sentences,
            **({"turning": self.sweeps.summary()} if self.sweeps else {}),
            **({"given": self.given.summary()} if self.given else {}),
        }

    def overview(self) -> Overview:
        """Return the room that some speeds need, and whether that is proven."""
        limits = self.proof_or_estimate()
        rooms = {speed: limits.distance(speed) for speed in np.linspace(0, limits.speed(math.inf), 6)[1:]}
        rows = [(f"{speed:.3g}", f"{room:.3g}") for speed, room in rooms.items()]
        worst = f", for the worst {self.given.column}" if self.given else ""
        title = f"A model of {count_of(self.n, 'stop')}{worst}"
        return Overview(title, ("Speed (m/s)", "Room to stop (m)"), rows, limits.claim.verdict)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model as JSON, one part to a line."""
        parts = {"format_version": MODEL_FORMAT, **_fields_of(self)}
        encode = json.JSONEncoder(allow_nan=False, default=_fields_of).encode
        lines = ",\n".join(f'  "{key}": {encode(part)}' for key, part in parts.items())
        write_text(path, f"{{\n{lines}\n}}\n", force=force)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read a saved model. A damaged one, or one of a newer format, is refused."""
        from pydantic import TypeAdapter, ValidationError

        problem = f"'{path}' is not a brakelab model"
        way_out = "Make one with `fit`, and keep it with `save`."
        if not Path(path).is_file() or Path(path).stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{problem}: no such file of under {MAX_MODEL_BYTES:,} bytes. {way_out}")
        try:
            content = json.loads(Path(path).read_bytes())
            version = content["format_version"]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"{problem}: it is not JSON with a format_version. {way_out}") from None
        check_version(version, MODEL_FORMAT, f"The model '{path}'")
        try:
            return TypeAdapter(cls).validate_python(upgraded(content))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{problem}: {'.'.join(map(str, first['loc']))}: {first['msg']}. {way_out}"
            ) from None


def fit(
    data: Stops | Iterable[Sequence[float]] | ArrayLike,
    *,
    lr: float | None = None,
    steps: int | None = None,
    reading_error: float | None = None,
) -> Model:
    """Learn a model from `Stops`, from (speed, distance) pairs, or from an Arrow table or a DataFrame.

    With `lr` or `steps`, the line comes from the lesson's plain descent, finished or not. The curve and the
    bound never depend on them. If no reading is off by more than `reading_error` (m), the proof need not
    allow for wild ones, and gives more speed.
    """
    stops = data if isinstance(data, Stops) else stops_in(data)
    # Our products are too short for threads, which would then spin for longer than the whole fit takes.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _fit(stops if reading_error is None else stops.with_reading_error(reading_error), lr, steps)


def _fit(stops: Stops, lr: float | None, steps: int | None) -> Model:
    speed, distance = finished(stops.speed, stops.distance)
    span = _span_of(speed, len(stops))
    best, curve = descend(speed, distance)
    line = best if lr is None and steps is None else descend_plainly(speed, distance, lr, steps)

    suits = _better_shape(best, curve, len(speed), span)
    # A longer reading, where there is one, already allows for rounding.
    rounding = rounding_step(distance) / 2 if np.array_equal(stops.distance, stops.distance_upper) else 0.0
    bound = SpeedBound.of(stops, rounding)
    speeds = max(float(stops.speed.min()), stops.evidence.speed_low), bound.estimate.speeds[-1]
    sweeps = (
        None
        if stops.turning is None
        else Sweeps.of(stops.turning, stops.steering.curvature if stops.steering else None)
    )
    given = None if stops.known is None else Given.of(stops, stops.known, rounding)
    parts = speeds, bound.evidence, bound.estimate, bound.tails
    robot = stops.origin, sweeps, stops.footprint, stops.straight
    return Model(
        len(speed),
        line,
        curve,
        suits,
        *parts,
        *robot,
        given,
        _fit_filtered(stops),
        stops.steering,
        stops.holonomic,
    )


def _fields_of(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in fields(part)}  # `asdict` copies every number


def _fit_filtered(stops: Stops) -> Model | None:
    with suppress(InputError):  # too few are left
        return None if stops.filtered is None else fit(stops.filtered)
    return None


def _span_of(speed: Floats, total: int) -> float:
    """Return the span (m/s) of the finished stops' speeds, which a line needs."""
    if not len(speed):
        raise InputError(
            f"None of the {count_of(total, 'stop')} ended, so no speed is safe and there is no line to fit. "
            "Check the brake and the slope."
        )
    slowest, fastest = float(speed.min()), float(speed.max())
    if fastest - slowest <= 1e-9 * fastest + MIN_SPEED:
        raise InputError(
            f"Every finished stop has the same speed, {speed[0]:g} m/s, and a single speed gives no line. "
            "Measure at two or more different speeds."
        )
    return fastest - slowest


def _better_shape(line: Line, curve: Curve, n: int, speed_span: float) -> Literal["line", "curve"]:
    """Prefer the curve if its bend is beyond chance (by the Bayesian information criterion) and notable."""
    beyond_chance = n > 3 and line.mse > curve.mse * math.pow(n, 1 / (n - 3))
    bend = abs(curve.w2) * speed_span**2 / 4
    return "curve" if beyond_chance and bend > NOTABLE_BEND * abs(line.w) * speed_span else "line"
