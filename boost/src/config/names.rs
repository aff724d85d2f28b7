//! The names of LightGBM's parameters. Each entry is a main name and then its aliases.

/// The fields of a [`Config`](super::Config).
const FIELDS: &[&str] = &[
    "alpha",
    "auc_mu_weights",
    "bagging_fraction bagging sub_row subsample",
    "bagging_freq subsample_freq",
    "bagging_seed bagging_fraction_seed",
    "boost_from_average",
    "cat_l2",
    "cat_smooth",
    "feature_fraction colsample_bytree sub_feature",
    "feature_fraction_seed",
    "is_unbalance unbalance unbalanced_sets",
    "lambda_l1 l1_regularization reg_alpha",
    "lambda_l2 l2_regularization lambda reg_lambda",
    "lambdarank_norm",
    "lambdarank_truncation_level",
    "learning_rate eta shrinkage_rate",
    "max_bin max_bins",
    "max_cat_threshold",
    "max_cat_to_onehot",
    "max_depth",
    "min_data_in_bin",
    "min_data_in_leaf min_child_samples min_data min_data_per_leaf min_samples_leaf",
    "min_data_per_group",
    "min_gain_to_split min_split_gain",
    "min_sum_hessian_in_leaf min_child_weight min_hessian min_sum_hessian min_sum_hessian_per_leaf",
    "num_class num_classes",
    "num_iterations max_iter n_estimators n_iter nrounds num_boost_round num_iteration num_round num_rounds num_tree num_trees",
    "num_leaves max_leaf max_leaf_nodes max_leaves num_leaf",
    "objective app application loss objective_type",
    "poisson_max_delta_step",
    "reg_sqrt",
    "scale_pos_weight",
    "seed random_seed random_state",
    "sigmoid",
    "tweedie_variance_power",
];

/// About files, output and the machine, and so a program's business.
const OF_PROGRAMS: &[&str] = &[
    "categorical_feature cat_column cat_feature categorical_column categorical_features",
    "config config_file",
    "data data_filename train train_data train_data_file",
    "device_type device",
    "early_stopping_min_delta",
    "early_stopping_round early_stopping early_stopping_rounds n_iter_no_change",
    "eval_at map_at map_eval_at ndcg_at ndcg_eval_at",
    "first_metric_only",
    "group_column group group_id query query_column query_id",
    "header has_header",
    "ignore_column blacklist ignore_feature",
    "input_model model_in model_input",
    "is_provide_training_metric is_training_metric train_metric training_metric",
    "label_column label",
    "metric metric_types metrics",
    "metric_freq output_freq",
    "num_iteration_predict",
    "num_threads n_jobs nthread nthreads num_thread",
    "output_model model_out model_output",
    "output_result name_pred pred_name predict_name predict_result prediction_name prediction_result",
    "predict_raw_score is_predict_raw_score predict_rawscore raw_score",
    "task task_type",
    "valid test test_data test_data_file valid_data valid_data_file valid_filenames",
    "verbosity verbose",
    "weight_column weight",
];

/// They tune how LightGBM computes or talks, or a mode that is itself refused, so they change no model.
const IDLE: &[&str] = &[
    "cegb_tradeoff",
    "convert_model convert_model_file",
    "convert_model_language",
    "deterministic",
    "drop_rate rate_drop",
    "drop_seed",
    "enable_bundle bundle is_enable_bundle",
    "extra_seed",
    "fair_c",
    "feature_pre_filter",
    "force_col_wise",
    "force_row_wise",
    "gpu_platform_id",
    "gpu_use_dp",
    "histogram_pool_size hist_pool_size",
    "is_enable_sparse enable_sparse is_sparse sparse",
    "linear_lambda",
    "local_listen_port local_port port",
    "machine_list_filename machine_list machine_list_file mlist",
    "machines nodes workers",
    "max_drop",
    "monotone_constraints_method mc_method monotone_constraining_method",
    "monotone_penalty mc_penalty monotone_splits_penalty ms_penalty",
    "num_grad_quant_bins",
    "num_machines num_machine",
    "objective_seed",
    "other_rate",
    "precise_float_parser",
    "pred_early_stop_freq",
    "pred_early_stop_margin",
    "quant_train_renew_leaf",
    "refit_decay_rate",
    "save_binary is_save_binary is_save_binary_file",
    "skip_drop",
    "stochastic_rounding",
    "time_out",
    "top_k topk",
    "top_rate",
    "two_round two_round_loading use_two_round_loading",
    "uniform_drop",
    "xgboost_dart_mode",
];

/// Not supported, but for the default beside each, and any values after it that give the same model.
const FIXED: &[(&str, &str)] = &[
    ("bagging_by_query", "0"),
    ("bin_construct_sample_cnt subsample_for_bin", "200000"),
    ("boosting boost boosting_type", "gbdt gbrt"),
    ("cegb_penalty_feature_coupled", ""),
    ("cegb_penalty_feature_lazy", ""),
    ("cegb_penalty_split", "0"),
    ("data_random_seed data_seed", "1"),
    ("data_sample_strategy", "bagging"),
    ("extra_trees extra_tree", "0"),
    ("feature_contri fc feature_contrib feature_penalty fp", ""),
    ("feature_fraction_bynode colsample_bynode sub_feature_bynode", "1"),
    ("forcedbins_filename", ""),
    ("forcedsplits_filename forced_splits forced_splits_file forced_splits_filename fs", ""),
    ("gpu_device_id", "-1"),
    ("gpu_device_id_list", ""),
    ("interaction_constraints", ""),
    ("label_gain", ""),
    ("lambdarank_position_bias_regularization", "0"),
    ("linear_tree linear_trees", "0"),
    ("max_bin_by_feature", ""),
    ("max_delta_step max_leaf_output max_tree_output", "0"),
    ("monotone_constraints mc monotone_constraint monotonic_cst", ""),
    ("multi_error_top_k", "1"),
    ("neg_bagging_fraction neg_bagging neg_sub_row neg_subsample", "1"),
    ("num_gpu", "1"),
    ("parser_config_file", ""),
    ("path_smooth", "0"),
    ("pos_bagging_fraction pos_bagging pos_sub_row pos_subsample", "1"),
    ("pre_partition is_pre_partition", "0"),
    ("pred_early_stop", "0"),
    ("predict_contrib contrib is_predict_contrib", "0"),
    ("predict_disable_shape_check", "0"),
    ("predict_leaf_index is_predict_leaf_index leaf_index", "0"),
    ("saved_feature_importance_type", "0"),
    ("snapshot_freq save_period", "-1"),
    ("start_iteration_predict", "0"),
    ("tree_learner tree tree_learner_type tree_type", "serial data data_parallel feature feature_parallel"),
    ("use_missing", "1"),
    ("use_quantized_grad", "0"),
    ("zero_as_missing", "0"),
];

/// The main name and the aliases of the parameter that `name` means, with dashes or underscores.
pub(super) fn all_of(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    let name = name.replace('-', "_");
    let mut entries = FIELDS.iter().chain(OF_PROGRAMS).chain(IDLE).chain(FIXED.iter().map(|(entry, _)| entry));
    entries.find(|entry| entry.split(' ').any(|known| known == name)).into_iter().flat_map(|entry| entry.split(' '))
}

fn is_named(entry: &str, main_name: &str) -> bool {
    entry.split(' ').next() == Some(main_name)
}

pub(super) fn is_idle(main_name: &str) -> bool {
    IDLE.iter().any(|entry| is_named(entry, main_name))
}

/// The only values that an unsupported parameter may have.
pub(super) fn fixed_values(main_name: &str) -> Option<&'static str> {
    FIXED.iter().find(|(entry, _)| is_named(entry, main_name)).map(|&(_, value)| value)
}
