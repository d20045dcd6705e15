package golang

import "gateloop/evidence/lang"

var cheats = lang.Cheats{}
