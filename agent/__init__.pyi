import brakelab.common.errors

from .calibration.calibrated_world import Calibration as Calibration
from .calibration.calibrated_world import calibrate as calibrate
from .calibration.from_logs import calibrate_logs as calibrate_logs
from .dataset import write_dataset as write_dataset
from .pipeline import Experiment as Experiment
from .pipeline import run as run
from .playback import Replay as Replay
from .playback import replay as replay
from .playback import side_by_side as side_by_side
from .rare_events.rare_crashes import StressReport as StressReport
from .rare_events.rare_crashes import stress as stress
from .routes.messages import RouteObservation as RouteObservation
from .routes.nav2_policy import CollisionMonitor as CollisionMonitor
from .routes.safety.safe_route import SafeRoute as SafeRoute
from .routes.site import Site as Site
from .scoring.benchmark import Benchmark as Benchmark
from .scoring.benchmark import benchmark as benchmark
from .scoring.evaluation import Evaluation as Evaluation
from .scoring.evaluation import evaluate as evaluate
from .shield import Shield as Shield
from .tasks.episodes import Result as Result
from .tasks.wall_episodes import Observation as Observation
from .trained_policy import AgentPolicy as AgentPolicy
from .turning_playback import TurningReplay as TurningReplay
from .turning_playback import turning_replays as turning_replays

PolicyError = brakelab.common.errors.PolicyError
