package javascript

import "gateloop/evidence/lang"

var assertions = lang.Assertions{}
