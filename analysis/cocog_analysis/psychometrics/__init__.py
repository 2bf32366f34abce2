"""Psychometric curves: did the intervention move choices?"""
