package rust

import "gateloop/evidence/lang"

var assertions = lang.Assertions{}
