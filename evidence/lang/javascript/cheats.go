package javascript

import "gateloop/evidence/lang"

var cheats = lang.Cheats{}
