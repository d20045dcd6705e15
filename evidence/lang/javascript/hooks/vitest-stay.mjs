// A reporter for Vitest that prints nothing. It has Vitest stay when that is about to close.
import { stay } from './stay.cjs';

export default class {
  onInit(vitest) {
    if (this.close) return; // each start comes here
    this.close = vitest.close;
    vitest.close = async () => {
      vitest.close = this.close;
      await stay(vitest.config.outputFile.json, (files) => vitest.start(files)).finally(() => vitest.close());
    };
  }
}
