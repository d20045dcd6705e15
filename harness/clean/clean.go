package clean

import "gateloop/harness"

var Run = harness.Clean
