package jobs

import "gateloop/harness"

type Pool = harness.Pool

var OpenPool = harness.OpenPool
var Compete = harness.Compete
var Resume = harness.Resume
var Done = harness.Done
