#!/usr/bin/env node
require("../launch.js")("skillz");
