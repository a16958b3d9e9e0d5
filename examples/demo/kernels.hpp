#pragma once

namespace demo {

/// PTX, which the driver compiles, so that building needs no CUDA toolkit. In CUDA C++:
///
///   seed_populations(float* p)          p[i] = 0.1f + i * 0x1p-23f;
///   grow_populations(float* p, int n)   do p[i] = 3.9f * p[i] * (1 - p[i]); while (--n > 0);
inline constexpr const char* kernels = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry seed_populations(.param .u64 populations) {
  .reg .u32 %block, %width, %index;
  .reg .u64 %address;
  .reg .f32 %size;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %block, %width, %index;
  ld.param.u64 %address, [populations];
  mad.wide.u32 %address, %index, 4, %address;
  cvt.rn.f32.u32 %size, %index;
  fma.rn.f32 %size, %size, 0f34000000, 0.1;
  st.f32 [%address], %size;
  ret;
}

.visible .entry grow_populations(.param .u64 populations, .param .s32 generations) {
  .reg .u32 %block, %width, %index;
  .reg .s32 %left;
  .reg .u64 %address;
  .reg .f32 %size, %room;
  .reg .pred %more;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %block, %width, %index;
  ld.param.u64 %address, [populations];
  mad.wide.u32 %address, %index, 4, %address;
  ld.param.s32 %left, [generations];
  ld.f32 %size, [%address];
generation:
  fma.rn.f32 %room, %size, -3.9, 3.9;
  mul.f32 %size, %size, %room;
  sub.s32 %left, %left, 1;
  setp.gt.s32 %more, %left, 0;
  @%more bra generation;
  st.f32 [%address], %size;
  ret;
}
)";

}  // namespace demo
