// Yarn and pnpm stop at a file of settings that they may not read, and no variable moves all of those files.
// So a process that is refused one gets its copy without the logins. copies.json maps each file to that copy.
const fs = require('fs');

const copies = new Map(Object.entries(require('./copies.json')).filter(([file]) => {
  try {
    fs.closeSync(fs.openSync(file));
    return false;
  } catch {
    return true;
  }
}));

for (const [owner, name] of [[fs, 'readFile'], [fs, 'readFileSync'], [fs.promises, 'readFile']]) {
  const read = owner[name];
  owner[name] = function (file, ...rest) {
    return read.call(this, copies.get(file) || file, ...rest);
  };
}
