// The slope and the intercept, each as a slider and as a number.

import { all, byId } from "lesson/dom.js";
import { rounded, roundUp } from "lesson/numbers.js";
import { follow, onEntry } from "lesson/controls/inputs.js";
import { dataset, setByHand, training } from "lesson/model/training.js";

/** Add the sliders to a screen. Return a function that fits their ranges to the data, times `stretch`. */
export function lineSliders(screen, stretch = 1) {
  screen.querySelector("[data-line-sliders]").prepend(byId("line-sliders").content.cloneNode(true));
  for (const input of all("[data-line]", screen)) {
    const name = input.dataset.line;
    onEntry(input, name, (value, gesture) => setByHand({ [name]: value }, gesture));
    follow(input, () => rounded(training().line[name], 4));
  }
  return () => {
    const { bowl, reach } = dataset();
    for (const slider of all("[data-line][type=range]", screen)) {
      const half = stretch * (slider.dataset.line === "w" ? reach / bowl.leverage : reach);
      // Round ends, so that the middle of the slider does not give the answer away.
      const [centre, notch] = [bowl.best[slider.dataset.line], roundUp(half / 3)];
      slider.min = rounded(Math.floor((centre - half) / notch) * notch);
      slider.max = rounded(Math.ceil((centre + half) / notch) * notch);
      slider.step = notch / 100;
    }
  };
}
