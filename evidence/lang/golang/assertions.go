package golang

import "gateloop/evidence/lang"

var assertions = lang.Assertions{}
