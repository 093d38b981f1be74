#include "logic/operation/plan_blob.hpp"
#include "runtime/api/handles.hpp"

using namespace gemmsmith;

namespace {

const Plan& plan_of(const gemmsmith_plan* plan) { return *required(plan, "the plan").plan; }

const std::vector<Candidate>& candidates_of(const gemmsmith_plan* plan) {
  const Plan& planned = plan_of(plan);
  return plan->candidates.get([&] { return planned.candidates(); });
}

const std::string& architecture_of(const Catalog& catalog) { return catalog.preferred().table().arch; }

}  // namespace

gemmsmith_status gemmsmith_plan_create(gemmsmith_plan** plan, gemmsmith_context* context,
                                       const gemmsmith_operation* operation) {
  return create_handle(plan, [&]() -> std::shared_ptr<const Plan> {
    auto& [catalog, plans] = required(context, "the context");
    const Operation& description = required(operation, "the operation").description;
    const std::uint64_t key = hash(description);
    if (auto cached = plans.find(description, key)) return std::move(*cached);
    std::shared_ptr<const Plan> made = make_plan(catalog, description);
    plans.insert(description, key, made);
    return made;
  });
}

void gemmsmith_plan_destroy(gemmsmith_plan* plan) { delete plan; }

size_t gemmsmith_plan_workspace_bytes(const gemmsmith_plan* plan) {
  return plan == nullptr ? 0 : plan->plan->workspace_bytes();
}

gemmsmith_status gemmsmith_plan_execute(const gemmsmith_plan* plan, const gemmsmith_binding* bindings,
                                        size_t binding_count, void* workspace, size_t workspace_bytes, void* stream) {
  return guarded([&] {
    if (bindings == nullptr && binding_count != 0) refuse_null("bindings");
    const Workspace room{reinterpret_cast<DeviceAddress>(workspace), workspace_bytes};
    const Solution ran = plan_of(plan).execute({bindings, binding_count}, room, stream);
    plan->latest.set(ran);
  });
}

const char* gemmsmith_plan_solution(const gemmsmith_plan* plan) {
  const char* name = nullptr;
  if (plan == nullptr || guarded([&] { name = plan->latest.name(); }) != GEMMSMITH_SUCCESS) return "";
  return name != nullptr ? name : plan->plan->solution().c_str();
}

gemmsmith_status gemmsmith_plan_candidate_count(const gemmsmith_plan* plan, size_t* count) {
  return guarded([&] { required(count, "count") = candidates_of(plan).size(); });
}

gemmsmith_status gemmsmith_plan_candidate(const gemmsmith_plan* plan, size_t index, const char** name,
                                          size_t* workspace_bytes, double* seconds) {
  return guarded([&] {
    const std::vector<Candidate>& candidates = candidates_of(plan);
    if (index >= candidates.size()) {
      throw Error(ErrorKind::bad_input, "there is no candidate {}: the plan has {}", index, candidates.size());
    }
    if (name != nullptr) *name = candidates[index].name.c_str();
    if (workspace_bytes != nullptr) *workspace_bytes = candidates[index].workspace_bytes;
    if (seconds != nullptr) *seconds = candidates[index].seconds;
  });
}

gemmsmith_status gemmsmith_plan_explain(const gemmsmith_plan* plan, const char** text) {
  return guarded([&] {
    const Plan& planned = plan_of(plan);
    required(text, "text") = plan->explanation.get([&] { return planned.explain(); }).c_str();
  });
}

gemmsmith_status gemmsmith_plan_save(const gemmsmith_plan* plan, const void** blob, size_t* bytes) {
  return guarded([&] {
    const Plan& planned = plan_of(plan);
    const std::string& encoded = plan->blob.get([&] {
      return encode_plan(
          {architecture_of(planned.catalog()), planned.solution(), planned.operation(), GEMMSMITH_VERSION});
    });
    required(blob, "blob") = encoded.data();
    required(bytes, "bytes") = encoded.size();
  });
}

gemmsmith_status gemmsmith_plan_restore(gemmsmith_plan** plan, gemmsmith_context* context, const void* blob,
                                        size_t bytes) {
  return create_handle(plan, [&]() -> std::shared_ptr<const Plan> {
    const std::shared_ptr<const Catalog>& catalog = required(context, "the context").catalog;
    SavedPlan saved = decode_plan({&required(static_cast<const char*>(blob), "blob"), bytes});
    if (saved.arch != architecture_of(*catalog)) {
      throw Error(ErrorKind::bad_library, "cannot restore the plan: it was saved on {}, and this device is a {}",
                  saved.arch, architecture_of(*catalog));
    }
    // Each release ships its own kernels, so a plan that another one saved selects again if its kernel is gone.
    if (saved.release != GEMMSMITH_VERSION && catalog->find_kernel(saved.solution) == nullptr) {
      saved.solution.clear();
      saved.operation.forced_solution.clear();
    }
    try {
      return make_plan(catalog, saved.operation, saved.solution);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::device) throw;
      throw Error(ErrorKind::bad_library, "cannot restore the plan: {}", error.what());
    }
  });
}
