package python

import "gateloop/evidence/lang"

var cheats = lang.Cheats{}
