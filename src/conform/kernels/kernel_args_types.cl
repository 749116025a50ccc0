typedef struct {
  float3 position, velocity;
  float mass;
} particle;

typedef struct {
  char tag;
  long count;
  short parts[3];
} mixed;

typedef float real;
typedef uint2 pair;
typedef const global real *reals;

kernel void push(global particle *particles, particle by) {
  global particle *mine = particles + get_global_id(0);
  mine->position += by.position * (float)get_global_id(0);
  mine->velocity += by.velocity;
  mine->mass += by.mass + sizeof(particle);
}

kernel void unpack(global long *out, char before, mixed it, char after) {
  out[0] = before, out[1] = it.tag, out[2] = it.count, out[6] = after;
  for (int i = 0; i < 3; i++) out[3 + i] = it.parts[i];
}

kernel void aliases(global real *out, reals x, real factor, pair at) { out[0] = x[at.x] * factor + x[at.y]; }
