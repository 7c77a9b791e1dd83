// Starts the page, and draws the chosen screen whenever the state changes.

import { followAddress } from "lesson/controls/address.js";
import { placeDataBar } from "lesson/controls/data-bar.js";
import { all, byId, show } from "lesson/dom.js";
import { readouts } from "lesson/controls/readouts.js";
import { drawBowl } from "lesson/screens/bowl.js";
import { drawCrash } from "lesson/screens/crash.js";
import { drawDescend } from "lesson/screens/descend.js";
import { drawDrive } from "lesson/screens/drive.js";
import { drawFit } from "lesson/screens/fit.js";
import { drawRecap } from "lesson/screens/recap.js";
import { drawRolls } from "lesson/screens/rolls.js";
import { bindInputs, showInputs } from "lesson/controls/inputs.js";
import { state, subscribe } from "lesson/model/state.js";
import { drawTopBar } from "lesson/controls/top-bar.js";

const SCREENS = {
  crash: drawCrash,
  fit: drawFit,
  bowl: drawBowl,
  descend: drawDescend,
  drive: drawDrive,
  recap: drawRecap,
  rolls: drawRolls,
};

function draw() {
  const screen = byId(state.screen);
  const previous = document.querySelector(".screen:not([hidden])");
  for (const other of all(".screen")) other.hidden = other !== screen;
  drawTopBar();
  placeDataBar(screen);
  show(screen, readouts());
  SCREENS[state.screen]();
  showInputs();
  if (previous && previous !== screen) {
    screen.querySelector("h1").focus();
    scrollTo(0, 0);
  }
}

bindInputs();
subscribe(draw);
followAddress();

// A chart changes size with the window, and when the text beside it takes another line.
const sizes = new ResizeObserver(() => requestAnimationFrame(draw));
for (const picture of all(".chart, .scene")) sizes.observe(picture);
