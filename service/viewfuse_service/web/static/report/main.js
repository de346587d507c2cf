// The report as a file of its own, into which the service joins this module and all that it imports.

import { fill } from "../shared/dom.js";
import { reportSections } from "./sections.js";

const page = document.querySelector("main");
fill(page, page.firstElementChild, reportSections(JSON.parse(document.getElementById("report").textContent)));
