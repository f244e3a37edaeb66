"""Whole programs: a predictor or a static function runs fused, with one wait."""
