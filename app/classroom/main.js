// Starts the page, and draws the chosen screen whenever the state changes.

import { placeDataBar } from "lesson/controls/data-bar.js";
import { all, byId, show } from "lesson/dom.js";
import { readouts } from "lesson/controls/readouts.js";
import { drawBowl } from "lesson/screens/bowl.js";
import { drawCrash } from "lesson/screens/crash.js";
import { drawDescend } from "lesson/screens/descend.js";
import { drawDrive } from "lesson/screens/drive.js";
import { drawFit } from "lesson/screens/fit.js";
import { drawRecap } from "lesson/screens/recap.js";
import { openCode } from "lesson/controls/share.js";
import { bindInputs, showInputs, state, subscribe, update } from "lesson/model/state.js";

const SCREENS = {
  crash: drawCrash,
  fit: drawFit,
  bowl: drawBowl,
  descend: drawDescend,
  drive: drawDrive,
  recap: drawRecap,
};

function draw() {
  const screen = byId(state.screen);
  const previous = document.querySelector(".screen:not([hidden])");
  for (const other of all(".screen")) other.hidden = other !== screen;
  for (const tab of all("nav [data-go]")) tab.ariaCurrent = tab.dataset.go === state.screen ? "step" : null;
  placeDataBar(screen);
  show(screen, readouts());
  SCREENS[state.screen]();
  showInputs();
  if (previous && previous !== screen) {
    screen.querySelector("h1").focus();
    scrollTo(0, 0);
  }
}

for (const button of all("[data-go]"))
  button.addEventListener("click", () => update({ screen: button.dataset.go }));
bindInputs();
subscribe(draw);
openCode(location.hash);
addEventListener("hashchange", () => openCode(location.hash));

// A chart changes size with the window, and when the text beside it takes another line.
const sizes = new ResizeObserver(() => requestAnimationFrame(draw));
for (const picture of all(".chart, .scene")) sizes.observe(picture);
