package java

import "gateloop/evidence/lang"

var cheats = lang.Cheats{}
