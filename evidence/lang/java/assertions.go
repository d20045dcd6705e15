package java

import "gateloop/evidence/lang"

var assertions = lang.Assertions{}
