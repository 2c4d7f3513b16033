// What filtering is specialised for, in the way that common/options.wgsl describes. Only a CPU turns these off:
// a GPU would gain less than another compile costs.

const TEXTURE_TRANSFORMS = true;  // a texture has a transform other than the identity
const ALPHA_WEIGHTS = true;  // a texture is WEIGHTED_BY_ALPHA
