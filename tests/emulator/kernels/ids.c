// Each work-item of 2 x 3 x 4 workgroups of 5 x 6 x 7 stores its number at that place.

#define ID(kind, axis) __builtin_amdgcn_##kind##_id_##axis()

__attribute__((amdgpu_kernel, visibility("default"))) void count_off(__attribute__((address_space(1))) unsigned* out) {
  const unsigned group = ID(workgroup, x) + 2 * (ID(workgroup, y) + 3 * ID(workgroup, z));
  const unsigned number = ID(workitem, x) + 5 * (ID(workitem, y) + 6 * (ID(workitem, z) + 7 * group));
  out[number] = number;
}
