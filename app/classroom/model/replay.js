// Replays stops that were recorded in PyBullet. Nothing here works out a motion: it reads between samples.

import { page } from "lesson/model/page-data.js";

/** The recording at a fractional sample number, in seconds, metres, m/s and radians. */
function frameAt(recording, sample) {
  const last = recording.position.length - 1;
  const index = Math.min(Math.floor(sample), last - 1);
  const read = (series) => series[index] + (sample - index) * (series[index + 1] - series[index]);
  const { seconds, position, speed, wheel } = recording;
  return {
    time: (seconds * sample) / last,
    position: read(position),
    speed: read(speed),
    wheel: read(wheel),
  };
}

/**
 * The stop from `speed` with a wall `free` metres ahead: its `outcome`, its `end`, and the frame `at` any share of it.
 * Until it touches the wall, the robot moves as it does on open floor, so a nearer wall only cuts a recording short.
 */
export function replay(floor, conditions, speed, free) {
  const { stops, speeds } = page.robot;
  const recording = stops[floor][conditions % stops[floor].length][speeds.indexOf(speed)];
  const { position } = recording;
  const hit = position.findIndex((travelled) => travelled >= free);
  const samples =
    hit > 0 ? hit - (position[hit] - free) / (position[hit] - position[hit - 1]) : position.length - 1;
  const outcome = hit > 0 ? "crash" : recording.outcome;
  const at = (share) => frameAt(recording, share * samples);
  return { floor, speed, free, outcome, crashed: ["crash", "tipped"].includes(outcome), at, end: at(1) };
}
