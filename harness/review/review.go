package review

import "gateloop/harness"

var Add = harness.Review
