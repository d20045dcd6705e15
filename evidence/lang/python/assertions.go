package python

import "gateloop/evidence/lang"

var assertions = lang.Assertions{}
